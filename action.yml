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
    description: Whether to install clperf and PoCL, which needs Ubuntu. With "false", the runner's own clperf is used.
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
    # A release has a wheel, whether it is named by its tag or by its commit.
    - id: packages
      if: inputs.install == 'true'
      shell: bash
      env:
        OPTIONS: ${{ inputs.options }}
        REF: ${{ github.action_ref }}
        REPOSITORY: ${{ github.server_url }}/${{ github.action_repository }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        version=$(sed -n 's/^__version__ = "\(.*\)"/\1/p' perf/python/clperf/__init__.py)
        name=clperf-$version-py3-none-manylinux_2_28_$(uname -m).whl
        names=$(git ls-remote "$REPOSITORY" "v$version" "v$version^{}" | sed 's|\s*refs/tags/|\n|' || true)
        packages=(python3-venv ocl-icd-opencl-dev pocl-opencl-icd)
        if [[ $REF ]] && grep -qxF -- "$REF" <<<"$names" &&
          curl -fsSL -o "$RUNNER_TEMP/$name" "$REPOSITORY/releases/download/v$version/$name"; then
          echo "wheel=$RUNNER_TEMP/$name" >>"$GITHUB_OUTPUT"
        else
          packages+=(g++ cmake make libboost-dev libfmt-dev libcli11-dev nlohmann-json3-dev)
        fi
        sudo apt-get update -qq
        # A target needs Oclgrind, and the headers of the LLVM that it is built with.
        in_project() { git -C "$GITHUB_WORKSPACE" "$@"; }
        if [[ $OPTIONS == *--target* || $(in_project ls-files '*/nvidia-h[12]00*/*.json') ]] ||
          in_project grep -qiE '^\s*target\s*=' -- '*thresholds.toml'; then
          llvm=$(apt-cache depends --recurse --important liboclgrind-dev | sed -n 's/^libllvm\([0-9]*\).*/\1/p')
          packages+=(g++ cmake make liboclgrind-dev "llvm-${llvm%%$'\n'*}-dev")
        fi
        sudo apt-get install -y -qq --no-install-recommends "${packages[@]}"
        digest=$({
          find CMakeLists.txt pyproject.toml cmake data kernels perf -type f -exec sha256sum {} + | sort
          dpkg-query -W libc6 python3
        } | sha256sum)
        echo "digest=${digest:0:16}" >>"$GITHUB_OUTPUT"

    - id: installed
      if: inputs.install == 'true' && !steps.packages.outputs.wheel
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/clperf-venv
        key: clperf-venv-${{ runner.arch }}-${{ steps.packages.outputs.digest }}

    # Only the command goes into PATH, so that python3 stays the job's own.
    - id: install
      if: inputs.install == 'true'
      shell: bash
      env:
        WHEEL: ${{ steps.packages.outputs.wheel }}
      run: |
        if [[ ! -x $RUNNER_TEMP/clperf-venv/bin/clperf ]]; then
          /usr/bin/python3 -m venv "$RUNNER_TEMP/clperf-venv"
          "$RUNNER_TEMP/clperf-venv/bin/pip" install --quiet "${WHEEL:-$GITHUB_ACTION_PATH}"
        fi
        mkdir -p "$RUNNER_TEMP/clperf-bin"
        ln -sf "$RUNNER_TEMP/clperf-venv/bin/clperf" "$RUNNER_TEMP/clperf-bin/clperf"
        echo "$RUNNER_TEMP/clperf-bin" >>"$GITHUB_PATH"

    - if: steps.installed.outcome == 'success' && steps.installed.outputs.cache-hit != 'true'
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
