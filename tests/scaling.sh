#!/usr/bin/env bash
# Runs the GNU parallel command of docs/scaling.md, then kills a shard and runs it again.
#
#   tests/scaling.sh build/netc
set -euo pipefail
command -v parallel >/dev/null || exit 77 # Skipped. tools/test installs it.
root=$(cd "$(dirname "$0")/.." && pwd)
PATH=$(cd "$(dirname "$1")" && pwd):$PATH
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
ln -s "$root/samples" samples
export PARALLEL_HOME=$folder
header=128 # The bytes before the values, in each of these .npy files.

eval "$(sed -n '/^seq .* | parallel/,/part-/p' "$root/docs/scaling.md")"
netc run samples/digits.net samples/digits-images.npy -o whole.npy
cmp <(tail -qc +$((header + 1)) part-{0..3}.npy) <(tail -c +$((header + 1)) whole.npy)

# The shard is fed a header and no more, so it is still waiting for its rows when it is killed.
mv part-2.npy first-try.npy
mkfifo stalled.npy
netc run samples/digits.net stalled.npy --shard 2/4 -o part-2.npy &
exec 3>stalled.npy
head -c $header samples/digits-images.npy >&3
until compgen -G '.netc-*' >/dev/null; do
  kill -0 $!
  sleep 0.01
done
kill -KILL $!
wait $! || true
test ! -e part-2.npy
netc run samples/digits.net samples/digits-images.npy --shard 2/4 -o part-2.npy
cmp part-2.npy first-try.npy
