# Sets <out> to the words as a TOML array. Generator expressions among them stay as they are.
function(_clperf_toml_array out words)
  list(TRANSFORM words REPLACE "([\\\\\"])" "\\\\\\1")
  list(JOIN words "\", \"" joined)
  set(${out} "[\"${joined}\"]" PARENT_SCOPE)
endfunction()

# clperf_add_test(NAME <name> COMMAND <target or program> [<argument>...]
#                 [WORKING_DIRECTORY <folder>] [OUTPUTS <file>...] [DEPENDS <target>...]
#                 [BASELINES <folder>])
# Gates a command as it is. Adds the target clperf_<name>, and one test labelled perf.
function(clperf_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;WORKING_DIRECTORY;BASELINES"
    "COMMAND;OUTPUTS;DEPENDS")
  if(arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_COMMAND
      OR NOT arg_NAME MATCHES "^[A-Za-z0-9_][A-Za-z0-9_-]*$")
    message(FATAL_ERROR "clperf_add_test(${ARGV}): expected NAME <letters, digits, - and _> "
      "COMMAND <target or program> [<argument>...], and then [WORKING_DIRECTORY <folder>] "
      "[OUTPUTS <file>...] [DEPENDS <target>...] [BASELINES <folder>]")
  endif()
  _clperf_prepare_build()
  add_custom_target(clperf_${arg_NAME} ALL
    COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${CMAKE_BINARY_DIR}/perf" "-DNAME=${arg_NAME}"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/LinkCommand.cmake"
    VERBATIM)
  set(folder "${arg_WORKING_DIRECTORY}")
  if(NOT folder MATCHES "^[$]<")
    cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  endif()
  set_target_properties(clperf_${arg_NAME} PROPERTIES CLPERF_COMMAND "${arg_COMMAND}"
    CLPERF_FOLDER "${folder}" CLPERF_OUTPUTS "${arg_OUTPUTS}" CLPERF_DEPENDS "${arg_DEPENDS}")
  # As with add_test, the target that it names may be added later.
  _clperf_at_the_end(_clperf_describe_command ${arg_NAME})
  set_property(GLOBAL APPEND PROPERTY CLPERF_DECLARED_PROGRAMS
    perf_${arg_NAME}.run perf_${arg_NAME}.toml)
  _clperf_declare(${arg_NAME} "${arg_BASELINES}")
endfunction()

# Writes the command into perf/commands/ as a manifest and as a script; LinkCommand.cmake picks one.
# With the list of its targets, clperf can also run it on a commit that does not have the line yet.
function(_clperf_describe_command name)
  foreach(property IN ITEMS COMMAND FOLDER OUTPUTS DEPENDS)
    get_property(${property} TARGET clperf_${name} PROPERTY CLPERF_${property})
  endforeach()
  list(GET COMMAND 0 program)
  if(TARGET "${program}")
    list(TRANSFORM COMMAND REPLACE "^.+$" "$<TARGET_FILE:${program}>" AT 0)
  endif()
  string(REGEX MATCHALL "<TARGET_FILE[A-Z_]*:[^<>]+" named "${COMMAND};${FOLDER}")
  list(TRANSFORM named REPLACE "<TARGET_FILE[A-Z_]*:" "")
  set(targets "")
  foreach(target IN LISTS named DEPENDS)
    get_target_property(aliased ${target} ALIASED_TARGET)
    get_target_property(imported ${target} IMPORTED)
    if(aliased AND NOT imported)
      list(APPEND targets ${aliased})
    elseif(NOT imported)
      list(APPEND targets ${target})
    endif()
  endforeach()
  add_dependencies(clperf_${name} clperf_build_info ${targets})
  # So the note of the build's commit is right even if only the program is built.
  foreach(target IN LISTS targets)
    add_dependencies(${target} clperf_build_info)
  endforeach()
  if(NOT targets)
    _clperf_depend_on_programs(clperf_${name} "${CMAKE_SOURCE_DIR}")
  endif()

  _clperf_toml_array(command "${COMMAND}")
  string(REGEX REPLACE "([\\\\\"])" "\\\\\\1" folder "${FOLDER}")
  set(text "name = \"${name}\"\ncommand = ${command}\nfolder = \"${folder}\"\n")
  if(OUTPUTS)
    _clperf_toml_array(outputs "${OUTPUTS}")
    string(APPEND text "outputs = ${outputs}\n")
  endif()
  set(words "${FOLDER};${COMMAND}")
  list(TRANSFORM words REPLACE "'" "'\\\\''")
  list(JOIN words "' '" words)
  set(script "#!/bin/sh\n# It takes --benchmark_list_tests.\nexec env -C '${words}' \"$@\"\n")

  set(stem "${CMAKE_BINARY_DIR}/perf/commands/${name}")
  # A generator for several configurations gets the programs of Release.
  get_property(has_several GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(once CONDITION "$<OR:$<NOT:$<BOOL:${has_several}>>,$<CONFIG:Release>>")
  file(GENERATE OUTPUT "${stem}.toml" CONTENT "${text}" ${once})
  file(GENERATE OUTPUT "${stem}.run" CONTENT "${script}" ${once} FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  list(JOIN targets "\n" lines)
  file(WRITE "${stem}.targets" "${lines}")
endfunction()
