name: clperf
description: Judge a pull request's OpenCL code against its merge base

inputs:
  workloads:
    description: Manifests or names of workloads, one to a line. By default, all of the project's.
    default: ""
  options:
    description: Further options for `clperf pull-request`, separated by spaces.
    default: ""
  base:
    description: The branch or commit to compare with. By default, the pull request's target.
    default: ""
  working-directory:
    description: The project's folder, if that is not the top of the repository.
    default: .
  install:
    description: Whether to build clperf and install PoCL, which needs Ubuntu. With "false", the runner's own clperf is used.
    default: "true"

outputs:
  comment:
    description: The path of the Markdown comment.
    value: ${{ steps.base.outputs.results }}/comment.md
  results:
    description: The folder that holds comment.md, verdicts.json and junit.xml.
    value: ${{ steps.base.outputs.results }}

# Inputs and names reach the scripts through the environment alone, and no step is given a token.
runs:
  using: composite
  steps:
    - id: packages
      if: inputs.install == 'true'
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -y -qq --no-install-recommends g++ cmake make python3-venv libboost-dev \
          libfmt-dev libcli11-dev nlohmann-json3-dev ocl-icd-opencl-dev pocl-opencl-icd
        cd "$GITHUB_ACTION_PATH"
        version=$({
          find CMakeLists.txt pyproject.toml cmake data kernels perf -type f -exec sha256sum {} + | sort
          dpkg-query -W g++ libfmt-dev python3
        } | sha256sum)
        echo "version=${version:0:16}" >>"$GITHUB_OUTPUT"

    - id: installed
      if: inputs.install == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/clperf-venv
        key: clperf-venv-${{ runner.arch }}-${{ steps.packages.outputs.version }}

    - id: install
      if: inputs.install == 'true'
      shell: bash
      run: |
        if [[ ! -x $RUNNER_TEMP/clperf-venv/bin/clperf ]]; then
          /usr/bin/python3 -m venv "$RUNNER_TEMP/clperf-venv"
          "$RUNNER_TEMP/clperf-venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        fi
        echo "$RUNNER_TEMP/clperf-venv/bin" >>"$GITHUB_PATH"

    - if: inputs.install == 'true' && steps.installed.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/clperf-venv
        key: ${{ steps.installed.outputs.cache-primary-key }}

    - id: base
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        CLPERF_CACHE_DIR: ${{ runner.temp }}/clperf-cache
      run: |
        results=$(mktemp -d "$RUNNER_TEMP/clperf-results-XXXXXX")
        echo "results=$results" >>"$GITHUB_OUTPUT"
        commit=$(clperf pull-request --print-base --base="$BASE" --markdown="$results/comment.md")
        place=$(pwd | sha256sum)
        {
          echo "commit=$commit"
          echo "builds=$CLPERF_CACHE_DIR/worktrees/${commit:0:16}-*"
          echo "key=$commit-${place:0:8}"
        } >>"$GITHUB_OUTPUT"

    - id: built
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.base.outputs.builds }}
        key: clperf-base-${{ runner.arch }}-${{ github.job }}-${{ steps.base.outputs.key }}

    - id: judge
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ steps.base.outputs.commit }}
        CLPERF_CACHE_DIR: ${{ runner.temp }}/clperf-cache
        OPTIONS: ${{ inputs.options }}
        RESULTS: ${{ steps.base.outputs.results }}
        WORKLOADS: ${{ inputs.workloads }}
      run: |
        read -r -d '' -a options <<<"$OPTIONS" || true
        mapfile -t workloads < <(grep . <<<"$WORKLOADS")
        clperf pull-request "${workloads[@]}" "${options[@]}" --base="$BASE" \
          --markdown="$RESULTS/comment.md" --json="$RESULTS/verdicts.json" --junit="$RESULTS/junit.xml"

    # After a slower verdict too, since the next push is judged against the same base.
    - if: ${{ !cancelled() && steps.built.outcome == 'success' && steps.built.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.base.outputs.builds }}
        key: ${{ steps.built.outputs.cache-primary-key }}
