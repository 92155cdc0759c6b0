"""The page that tells a stranger how to check a proof without Harvester."""

from collections.abc import Iterable, Mapping, Sequence

from harvester.seals.evidence import SIGNATURE, TIMESTAMP, Sealed

_TITLE = """HOW TO CHECK THIS PROOF

"""
_UNSEALED = """No capture here had been sealed when this was made. So there is no proof, and
nobody but the archive's keeper vouches for the captures or their times.
"""
_START = """You need a POSIX shell and OpenSSL 1.1.1 or later. Unpack the ZIP, open a shell
in the folder that holds proof/, and paste the commands. Each step prints OK
or FAILED. One FAILED means that the proof does not hold.
{unsealed}{root}
1. Each file's SHA-256 is in a leaf, which gives its address and the time of
   its capture. Compare those with what the document says of that file.

    sha() {{ openssl dgst -sha256 -r | cut -c 1-64; }}
    verdict() {{ [ $? = 0 ] && echo "OK: $1" || {{ echo "FAILED: $1"; bad=$((bad+1)); }}; }}
    bad=0; for file in captures/*; do
      leaves=$(grep -l -x "sha256: $(sha < "$file")" proof/seal-*/*.leaf) &&
        echo "$leaves" | xargs grep -E "^(url|time|status|location):" /dev/null
      verdict "$file is in a leaf"
    done

2. Each leaf, hashed in turn with each line of its path, gives the root in the
   seal's statement. The hashes in a path stand for other pages, and reveal
   nothing of them. A leaf named "confirmed" says that the capture with that
   entry number was later found unchanged.

    for leaf in proof/seal-*/*.leaf; do
      h=$(sha < "$leaf")
      while read -r side other; do
        if [ "$side" = left ]; then h="$other $h"; else h="$h $other"; fi
        h=$(printf '%s\\n' "$h" | sha)
      done < "${{leaf%.leaf}}.path"
      grep -q -x "root: $h" "${{leaf%/*}}/statement.txt"; verdict "$leaf is sealed"
    done
"""
_SOME_UNSEALED = """
Not sealed, and so not in this proof: {} of the {} captures. Step 1 fails for
those, and section 5 of the document says which they are.
"""
_ROOT = """
First name the root certificate of the timestamp authority. Get it from the
authority itself, and not from this ZIP or from whoever gave it to you:
anybody can make up an authority with any name.
{}

    ROOT=authority-root.pem
"""
_SEVERAL = "If these have different roots, put them all in the one file."
_TIMESTAMP = """
{step}. The authority stamped that statement. So the captures existed, exactly as
   they are, by the time that is printed. The earlier time in a leaf is the
   archive's own word. Certificates are judged as of the stamp's time.
   A warning that one of them "is not a CA cert" is normal.

    for seal in proof/seal-*; do{skip}
      openssl ts -reply -in $seal/timestamp.tsr -text | grep "^Time stamp"
      openssl ts -verify -in $seal/timestamp.tsr -data $seal/statement.txt \\
        -CAfile "$ROOT" -partial_chain -untrusted $seal/certificates.pem \\
        -attime "$(cat $seal/stamped-at.txt)"; verdict "$seal is timestamped"
    done
"""
_SIGNATURE = """
{step}. The archive's key signed that statement. Compare the fingerprint that is
   printed with the one that the archive's keeper has published.

    for seal in proof/seal-*; do{skip}
      key=$(openssl pkey -pubin -in $seal/public-key.pem -outform DER | sha)
      grep -x "key: $key" $seal/statement.txt &&
        openssl dgst -sha256 -verify $seal/public-key.pem \\
          -signature $seal/signature.der $seal/statement.txt
      verdict "$seal is signed"
    done
"""
_SKIP = """
      [ -f $seal/{file} ] || {{ echo "{said}: $seal"; continue; }}"""
_NO_TIME = """
These have no timestamp, so the leaves in them prove no time: {folders}.
"""
_END = """
    echo "Checks that failed: $bad"

A proof shows that nothing was changed since the seal. That the site really
sent these captures rests on the word of the archive's keeper.
"""


def instructions_for(files: Mapping[str, bytes], seals: Sequence[Sealed | None], later: Iterable[Sealed]) -> str:
    """`seals` has one for each capture, and `later` are those of the confirmations."""
    if not files:
        return _TITLE + _UNSEALED
    stamped, signed = (
        [f"proof/{name.partition('/')[0]}" for name in files if name.endswith(f"/{kind}")]
        for kind in (TIMESTAMP, SIGNATURE)
    )
    named = {each.authority for each in (*seals, *later) if each and each.time}
    authorities = [f"The authority calls itself: {name}" for name in sorted(map(str, named))]
    text = _TITLE + _START.format(
        unsealed=_SOME_UNSEALED.format(seals.count(None), len(seals)) if None in seals else "",
        root=_ROOT.format("\n".join(authorities + [_SEVERAL] * (len(authorities) > 1))) if stamped else "",
    )
    # The loops take every folder, so that one which somebody added is checked too.
    steps = [(_TIMESTAMP, stamped, TIMESTAMP, "NO TIME"), (_SIGNATURE, signed, SIGNATURE, "NOT SIGNED")]
    for number, (step, folders, file, said) in enumerate((each for each in steps if each[1]), 3):
        skip = _SKIP.format(file=file, said=said) if set(folders) != {*stamped, *signed} else ""
        text += step.format(step=number, skip=skip)
    if only_signed := [each for each in signed if each not in stamped]:
        text += _NO_TIME.format(folders=", ".join(only_signed))
    return text + _END
