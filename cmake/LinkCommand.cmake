# cmake -DFOLDER=<build>/perf -DNAME=<name> -P LinkCommand.cmake
# Makes a command of clperf_add_test a workload, once its program is built. Google Benchmark fills
# a set time however slow the work is, so such a program is asked for its own times instead.
cmake_minimum_required(VERSION 3.21...3.25)
file(READ "${FOLDER}/commands/${NAME}.toml" manifest)
string(REGEX MATCH "\ncommand = .\"([^\"]*)\"" found "${manifest}")
set(program "${CMAKE_MATCH_1}")
set(suffix .toml)
if(EXISTS "${program}")
  file(STRINGS "${program}" marks REGEX "libbenchmark[.]so|benchmark_list_tests" LIMIT_COUNT 1)
  if(marks)
    set(suffix .run)
  endif()
endif()
file(REMOVE "${FOLDER}/perf_${NAME}.toml" "${FOLDER}/perf_${NAME}.run")
file(CREATE_LINK "commands/${NAME}${suffix}" "${FOLDER}/perf_${NAME}${suffix}" SYMBOLIC)
