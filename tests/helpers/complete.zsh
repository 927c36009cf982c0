# complete.zsh FOLDER LINE: prints what zsh offers for the line, with the completions in the folder.
# Completion works only in an interactive shell, so one is started on a pseudo-terminal.
zmodload zsh/zpty

cat >.zshrc <<END
fpath=(${(q)1} \$fpath)
autoload -U compinit && compinit -u
compadd() {
	local -a found
	if [[ \${@[1,(i)(-|--)]} != *-[OAD]\ * ]]; then
		builtin compadd -O found "\$@"
		(( ! \$#found )) || print -rl -- \$found >>offers
	fi
	builtin compadd "\$@"
}
comppostfuncs=(finish)
finish() { print FINISHED; }
print READY
END

: >offers
zpty shell ZDOTDIR=$PWD TERM=vt100 zsh -d -i
zpty -r shell line '*READY*'
zpty -w -n shell "$2"$'\t'
zpty -r shell line '*FINISHED*'
zpty -d shell
cat offers
