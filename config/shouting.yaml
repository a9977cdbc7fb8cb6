# Copies what is new in one log to another, in capitals.
tasks:
  said: {log: messages, drain: true}
  shout: {run: tr a-z A-Z, from: said}
  keep: {log: shouts, from: shout}
