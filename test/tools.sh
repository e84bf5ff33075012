# shellcheck shell=bash
# Installs the programs that tests and checks need. Sourced from the repository's root.

TOOLS=$PWD/.tools
mkdir -p "$TOOLS/bin"
export PATH="$TOOLS/bin:$PATH:/usr/sbin"

has() { command -v "$1" >/dev/null; }

# install_debs PACKAGE... installs those whose program is missing, if this is root on Debian.
install_debs() {
  local package missing=()
  for package in "$@"; do has "${package%-light}" || missing+=("$package"); done
  if [ ${#missing[@]} -gt 0 ] && [ "$(id -u)" = 0 ] && has apt-get; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  fi
}

# install_conda PROGRAM=PACKAGE... installs those that are missing from conda-forge, if micromamba is here.
install_conda() {
  local pair program
  for pair in "$@"; do
    program=${pair%%=*}
    if ! has "$program" && has micromamba; then
      micromamba create -y -q -p "$TOOLS/$program" -c conda-forge "${pair#*=}" >/dev/null
      ln -sf "$TOOLS/$program/bin/$program" "$TOOLS/bin/"
    fi
  done
}
