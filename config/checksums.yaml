# Prints the checksums of a folder's files by way of a service that cannot be relied on.
#
#   weir run config/checksums.yaml --set DIR=config
#
# The service is played by a command that fails the first time that it sees a file.
name: checksums
params:
  DIR: /usr/share/ieee-data
timeout: 1m
tasks:
  list:
    run: find "$DIR" -maxdepth 1 -type f | sort
  sum:
    each: |
      if ! grep -qsxF -e "$1" checksums.seen; then
        echo "$1" >> checksums.seen
        echo "the service is busy; $1 has to wait" >&2
        exit 1
      fi
      sha256sum "$1"
    from: list
    workers: 4
    ordered: true
    timeout: 10s
    retry: {attempts: 5, delay: 100ms, backoff: 2, max_delay: 2s}
    breaker: {failures: 3, open_for: 500ms}
  tidy:
    run: |
      echo "the run has $WEIR_OUTCOME" >&2
      rm -f checksums.seen
    finally: true
