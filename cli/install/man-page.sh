#!/bin/sh
# Writes the man page $2 from the help of the program $1.
set -eu
program=$1

as_roff() {
  sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\&&/" -e "s|^Usage: .*seckill\\\\-sim|Usage: seckill\\\\-sim|"
}

{
  cat <<ROFF
.TH SECKILL-SIM 1 "" "$("$program" --version)"
.SH NAME
seckill\\-sim \\- cluster simulator and contention tester for flash\\-sale locks
.SH SYNOPSIS
.B seckill\\-sim
.I command
.RI [ options ]
.SH DESCRIPTION
Forks several nodes whose threads race to place orders under a chosen lock, against real Redis,
and audits a SQLite ledger for duplicate orders and oversold stock. Start with
.BR "seckill\\-sim demo" .
.SH EXIT STATUS
0 clean, or as expected; 1 a violation, or not as expected; 2 bad usage or input; 3 inconclusive;
4 the environment failed; 130 interrupted.
.SH ENVIRONMENT
TMPDIR is where a run works. NO_COLOR turns colour off. LC_ALL, LC_MESSAGES and LANG choose
between English and Chinese.
.SH FILES
The manual is in share/doc/seckill\\-sim, and example scenarios are in share/seckill\\-sim.
.SH COMMANDS
ROFF
  for command in $("$program" --lang en --help | sed -n '/^Subcommands/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
    printf '.SS %s\n.nf\n' "$command"
    "$program" "$command" --lang en --help | sed '/^Exit codes/,$d' | as_roff
    echo .fi
  done
} | gzip -9n >"$2"
