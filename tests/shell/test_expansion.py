"""Each snippet calls `show`. Its arguments must be those that bash gives it."""

# ruff: noqa: E501 - a snippet is one line of shell

import shutil
import subprocess

import pytest

from shell.reading import shown

SNIPPETS = [
    r"""A="x  y"; show $A "$A" '$A' a"$A"b a$A""",
    r"""E=; show $E "$E" "" '' a$E "$E"$E""",
    r"""show \$A "\$A \q \"" a\ b 'it'\''s' $'a\tb' "é" é""",
    'show a \\\n  b\\\nc "d"\\\n\'e\' "f \\\n g"',
    "show a \\\n\nshow b \\\n # gone \\\nshow c",
    "show a \\ \nshow b",
    "show a\n\\\nshow b \\\n",
    r"""E=; S=s; show ${U:-d} ${E:-d} ${E-d} ${S:-d} ${U:+p} ${S:+p q} "${S:+"p q"}" ${U:-${V:-deep}}""",
    r""": ${A:=4}; : "${B:=$A}"; show $A $B ${A:?missing} ${U:-"a b"} ${U:-a b} "${U:-}" ${1:-one}""",
    r"""P=a/b/c.tar.gz; show ${P#*/} ${P##*/} ${P%.*} ${P%%.*} ${P/b/X} ${P//./_} ${#P} ${P:2:3} ${P: -2}""",
    r"""N=Ab; R=N; show ${N^^} ${N,,} ${!R} "${N/#A/x}" ${N/%b}""",
    r"""A=(a "b c" d); show ${A[@]} "${A[@]}" "${A[*]}" $A ${A[1]} ${A[-1]} ${#A[@]} "${!A[@]}" "x${A[@]}y" """,
    'A=(\n --x 1 # one\n --y "2 3" \\\n)\nA+=(--z); A[1]=9; show "${A[@]}" "${A[@]:1:2}"',
    r"""A=(); show a "${A[@]}" ${A[@]+"${A[@]}"} "$@" b $# ${#A[@]}""",
    r"""declare -A M=([a]=1 ["b c"]="2 3"); M[d]=4; K=a; show ${M[$K]} "${M[b c]}" ${M[d]} ${M[z]:-none}""",
    r"""T=2; P=3; show $((T*P+1)) $(( $T ** 3 % 5 )) $((-7/2)) $((-7%2)) $((T>P?T:P)) $((1<<4|1)) $((010+0x10))""",
    r"""X=1+2; A=(4 5); show $((X*2)) $(($X*2)) $((A[1]*${A[0]})) $(((7+1)/(1+1))) $((2**63)) $((10#08)) $((!X))""",
    r"""i=1; ((i++)); ((i+=2)); let "j = i * 2" k=j+1; declare -i n=2*3; show $i $j $k $n $((0 && i++)) $i""",
    r"""show {a,b}{1..2} x{3..1} {0..8..4} {a} "{a,b}" m=[1,2] {,y}z""",
    r"""IFS=, read -r a b c <<< "1,,3,4"; show "$a" "$b" "$c"; read x y <<< "  p   q r "; show "$x" "$y" """,
    r"""IFS=':' read -ra F <<< "a:b:c"; show "${F[@]}"; X=a,b,,c; IFS=,; show $X "${F[*]}" """,
    r"""for c in "1 2" "3 4"; do set -- $c; show $2 $1; done""",
    r"""for ((i=1; i<=8; i*=2)); do [ $i -eq 2 ] && continue; show $i; (( i >= 4 )) && break; done""",
    r"""n=0; while [[ $n -lt 2 ]]; do show $n; n=$((n+1)); done; until test $n = 0; do ((n--)); show $n; done""",
    r"""for a in 1 2; do for b in 1 2; do show $a $b; continue 2; done; done""",
    "while read -r a b; do show $b $a; done <<EOF\n1 2\n3 4\nEOF",
    r"""for i in $(seq 2 2 6); do show $i; done""",
    r"""M=70b; case $M in 7b) S=1;; 1?b|70*) S=2;; *) S=3;; esac; show $S; case x in "*") show no;; esac""",
    "case a in\n a) show 1;&\n b) show 2;;\n c) show 3;;\nesac",
    r"""A=b; if [ "$A" = a -o -z "$A" ]; then show 1; elif [[ $A == b* && ! -z $A ]]; then show 2; else show 3; fi""",
    r"""[[ ( a == b || c != d ) && 3 -gt 2 ]] && show y; ! true || show z; [ -z "$UNSET" ] && show u""",
    r"""f() { local x=$1; shift; y=$x; show "$@" $#; return; show no; }; x=0; f 1 "2 3"; show $x $y""",
    r"""size() { echo $(( $1 * 2 )); }; ok() { return 1; }; show $(size 4) `size 1`; ok || show failed""",
    r"""A=1; (A=2; show $A); A=3 true; show $A; unset A; show ${A:-gone}""",
    r"""CMD="show a"; CMD="$CMD 'b c'"; CMD+=" \$X"; X=x; eval "$CMD"; $CMD""",
    r"""export A=1; B=2; C=3 bash -c 'show $A ${B:-no} $C $1' name arg""",
    'X=1\nC=$(cat <<-EOF\n\tshow $X \\\n\t  "it\'s" \\$X\n\tEOF\n)\neval "$C"',
    "X=1\nread -r -d '' C <<'EOF'\n  show $X\nEOF\neval $C",
    "X=1\nbash <<EOF\nshow $X\nEOF\ncat <<EOF | bash\nshow 2\nEOF",
    'cat > job.sh <<EOF\nshow 1\nEOF\necho "show 2" >> job.sh\nbash job.sh',
    r"""show a 2>/dev/null b; true && show c 2>&1 d""",
    r"""show $(basename /a/b.sh .sh) $(dirname /a/b) $(echo a,b | cut -d, -f2) $(expr 2 \* 3) $(echo "8/2" | bc)""",
    r"""show $(echo a/b | sed 's#a/#c/#') "$(printf '%s-%d ' a 1 b 2)" $(cd /usr/.. && pwd)""",
    "A=1 B=2\nif true; then C=3 D=4 # c\nfi\nE=5 F=$A\n\nshow $B $D $F",
    "show a == b\ncase x in (x) show c;; esac",
    "true | true | true\nshow a\nshow b 2>&1 | cat | cat\nshow c\nshow d 2>&1 | cat",
    "show a `# a comment` b",
]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("snippet", SNIPPETS)
def test_words_are_those_of_bash(snippet, tmp_path):
    prelude = r"""show() { printf '%s\037' "$@"; printf '\036'; }; export -f show""" + "\n"
    done = subprocess.run(
        [shutil.which("bash"), "-c", prelude + snippet],
        cwd=tmp_path,
        env={"PATH": "/usr/bin:/bin"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    expected = [call.split("\037")[:-1] for call in done.stdout.split("\036")[:-1]]
    assert expected
    assert shown(snippet) == expected
