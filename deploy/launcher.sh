#!/bin/sh
# `streamart` in the image: the real command, with the kernels that were compiled when the image was built.
set -eu

# numba files a kernel under the name and features of the CPU, so both are fixed to a level that every
# machine has. x86-64-v2 includes POPCNT; on Arm, the base instruction set counts bits.
if [ "${NUMBA_CPU_NAME:-}" = host ]; then
    unset NUMBA_CPU_NAME
else
    if [ "$(uname -m)" = x86_64 ]; then level=x86-64-v2; else level=generic; fi
    export NUMBA_CPU_NAME="${NUMBA_CPU_NAME:-$level}" NUMBA_CPU_FEATURES="${NUMBA_CPU_FEATURES:-}"
fi

if [ "${1:-}" = --compile-kernels ]; then
    NUMBA_CACHE_DIR=/opt/streamart/kernels exec /opt/streamart/bin/python "$(dirname "$0")/compile_kernels.py"
fi

# numba does not even read a cache folder that it cannot write to.
export NUMBA_CACHE_DIR="${TMPDIR:-/tmp}/streamart-kernels"
if [ ! -d "$NUMBA_CACHE_DIR" ] && ! cp -R /opt/streamart/kernels "$NUMBA_CACHE_DIR"; then
    echo "streamart: ${TMPDIR:-/tmp} must be writable; on a read-only root, mount a tmpfs or an emptyDir there." >&2
    exit 2
fi
exec /opt/streamart/bin/streamart "$@"
