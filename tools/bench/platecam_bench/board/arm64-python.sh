#!/bin/sh
# Unpacks Debian's arm64 Python into DIR, with DIR/python3 to run it under qemu-user. The system's packages stay as they are.
set -eu
mkdir -p "${1:?usage: arm64-python.sh DIR}"
root=$(readlink -f "$1")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/archives/partial"
: >"$work/status"
apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$work" -o Dir::State::status="$work/status" -o Dir::Cache="$work" "$@"
}
apt update
apt install --download-only --no-install-recommends python3 libstdc++6
for package in "$work"/archives/*.deb; do
    dpkg-deb --extract "$package" "$root"
done
# With -0, sys.executable is this script, so that child processes are emulated too.
cat >"$root/python3" <<END
#!/bin/sh
PYTHONHOME="$root/usr" exec qemu-aarch64 -cpu cortex-a53 -L "$root" -0 "$root/python3" "$root/usr/bin/python3" "\$@"
END
chmod +x "$root/python3"
"$root/python3" -c 'import platform; print("Python", platform.python_version(), "for", platform.machine())'
