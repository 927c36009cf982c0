# What the scripts in this folder share.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=${JOBS:-$(nproc)}

# Makes the configure script of a git checkout. Once there is a Makefile, make keeps it fresh.
bootstrap() {
	[[ -x $top/configure && -e $top/Makefile.in ]] || (cd "$top" && autoreconf --install 2>/dev/null) ||
		(cd "$top" && autoreconf --install)
}

# Automake refuses to build elsewhere from sources that were configured in place, so such a tree is
# built from a copy. Sets $sources.
choose_sources() {
	sources=$top
	[ -e "$top/config.status" ] || return 0
	sources=$top/build/sources
	rm -rf "$sources"
	mkdir -p "$sources"
	tar -C "$top" -c --exclude=./build --exclude=./.git --exclude=./cprof --exclude=./Makefile \
		--exclude='./config.[hs]' --exclude=./config.status --exclude=./stamp-h1 \
		--exclude='*.[oa]' --exclude='*.log' --exclude='*.trs' --exclude=.deps \
		--exclude=.dirstamp --exclude='perf.data*' . | tar -C "$sources" -x
}

# configure_in FOLDER [OPTIONS...]: enters the folder and configures it, unless that has been done.
configure_in() {
	mkdir -p "$1"
	cd "$1" || return
	shift
	[[ -e Makefile && $(cat configured-with 2>/dev/null) = "$sources $*" ]] && return
	[ ! -e Makefile ] || make -s clean >/dev/null 2>&1 || true
	"$sources/configure" -q "$@" && echo "$sources $*" >configured-with
}

build() { make -s -j"$jobs" "$@"; }
