# sh -c THIS sh ctest OPTIONS...: runs the tests that this command would, one at a time, and tells
# clperf where each begins and ends; see suites.py.
newline='
'
left_out=$newline$(cat "$CLPERF_LEFT_OUT")$newline
unset CLPERF_LEFT_OUT
names=$("$@" -N | sed -n 's/^ *Test *#[0-9]*: //p')
[ -n "$names" ] || exec "$@"

exec 8<"$CLPERF_TURNS" 9>"$CLPERF_PAUSES"
mark() {
  printf "$@" >&9
  read -r _ <&8
}

code=0
mark '(\n'
while read -r name; do
  case $left_out in *"$newline$name$newline"*) continue ;; esac
  pattern=^$(printf %s "$name" | sed 's/[][\\.*^$+?()|]/\\&/g')\$
  mark '(%s\n' "$name"
  said=$("$@" -I 1 -R "$pattern" --no-tests=ignore --output-on-failure </dev/null 8<&- 9>&-)
  status=$?
  mark ')%s\t0\n' "$name"
  printf '%s\n' "$said"
  line=$(printf '%s\n' "$said" | grep -E '^ *[0-9]+/[0-9]+ Test +#' | grep -F ": $name " | tail -n 1)
  case $status:$line in
    0:*' Passed '*) ending=passed ;;
    0:*) ending=skipped ;;
    *) ending=failed code=$status ;;
  esac
  mark '=%s\t%s\t%s\n' "$name" $ending "${line##*\*\*\*}"
done <<END
$names
END
mark ')\t0\n'
exit $code
