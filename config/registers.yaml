# The artifacts of registers.xml:
#
#   weir run config/registers.xml --artifacts config/registers.yaml --set vendor=Siemens
search: |
  if grep -F '(hex)' "/usr/share/ieee-data/$WEIR_STEP.txt" | grep -iF -- "$WEIR_PROP_for" > "$WEIR_STEP.found"
  then echo FOUND; else echo MISSING; fi > "$WEIR_EXIT_STATUS"
tally: |
  case $(grep -o '"exit_status":"FOUND"' | wc -l) in
    0) echo NONE_FOUND ;; 1) echo SOME_FOUND ;; *) echo ALL_FOUND ;;
  esac > "$WEIR_EXIT_STATUS"
