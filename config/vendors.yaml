# Ranks the vendors in the IEEE register by the blocks of MAC addresses that they hold.
#
#   weir run config/vendors.yaml
#
# prints the top ten and leaves the whole ranking in vendors.txt. Debian's ieee-data has the register.
name: vendors
params:
  INPUT: /usr/share/ieee-data/oui.txt
  OUT: vendors.txt
  TOP: 10
tasks:
  read:
    run: grep -F '(hex)' "$INPUT"
  names:
    run: cut -f3 | tr -d '\r'
    from: read
    workers: 2
  rank:
    run: sort | uniq -c | sort -rn > "$OUT"
    from: names
    env: {LC_ALL: C}
  top:
    run: head -n "$TOP" "$OUT"
    needs: rank
