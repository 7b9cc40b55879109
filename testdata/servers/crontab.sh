#!/bin/sh
# Stands in for crontab(1), with the table in $HOME/crontab.
# It refuses everything while $HOME/crontab.deny exists.
table=$HOME/crontab
if [ -e "$table.deny" ]; then
	echo "You are not allowed to use this program (crontab)" >&2
	exit 1
fi
case $* in
-l) cat "$table" 2>/dev/null || { echo "no crontab for user" >&2; exit 1; } ;;
-) cat >"$table" ;;
*) echo "crontab: usage error" >&2; exit 2 ;;
esac
