set(CTEST_PROJECT_NAME clperf)
set(CTEST_NIGHTLY_START_TIME "00:00:00 UTC")
# Otherwise `ctest -D Nightly` would `git reset --hard` the work tree that it is run in.
set(CTEST_UPDATE_VERSION_ONLY ON)

# There is no default server.
if(CLPERF_CDASH_URL)
  set(CTEST_SUBMIT_URL "${CLPERF_CDASH_URL}")
elseif(DEFINED ENV{CLPERF_CDASH_URL})
  set(CTEST_SUBMIT_URL "$ENV{CLPERF_CDASH_URL}")
else()
  # CTest prints this, and turns it down without touching the network.
  set(CTEST_SUBMIT_URL "none://kept-in-Testing/set-CLPERF_CDASH_URL-to-submit")
  set(CTEST_SUBMIT_RETRY_COUNT 0)
endif()
