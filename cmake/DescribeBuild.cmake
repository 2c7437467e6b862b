# cmake -DSOURCE=<dir> -DOUTPUT=<file.json> -P DescribeBuild.cmake
# Notes at every build which commit the executables come from, without relinking them.
execute_process(COMMAND git -C "${SOURCE}" rev-parse --verify HEAD
  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
execute_process(
  COMMAND git --no-optional-locks -C "${SOURCE}" status --porcelain --untracked-files=no
    -- . ":(exclude,glob)**/baselines/**"
  OUTPUT_VARIABLE changes ERROR_QUIET)
set(dirty false)
if(NOT changes STREQUAL "")
  set(dirty true)
endif()
file(WRITE "${OUTPUT}" "{\"commit\": \"${commit}\", \"dirty\": ${dirty}}\n")
