"""The page that tells a stranger how to check a proof without Harvester."""

import shlex
from collections.abc import Mapping, Sequence

from harvester.seals.evidence import SIGNATURE, TIMESTAMP, Sealed

_TITLE = """HOW TO CHECK THIS PROOF

"""
_UNSEALED = """No capture here had been sealed when this was made. So there is no proof, and
nobody but the archive's keeper vouches for the captures or their times.
"""
_START = """You need a POSIX shell and OpenSSL 1.1.1 or later. Unpack the ZIP, open a shell
in the folder that holds proof/, and paste the commands. Each step prints OK
or FAILED. One FAILED means that the proof does not hold.
{unsealed}
Name the file that you want to check{also}

    BODY={body}
{root}
1. The file's SHA-256 is in a leaf, which gives its address and the time of
   its capture. Compare those with what you were told.

    sha() {{ openssl dgst -sha256 -r | cut -c 1-64; }}
    verdict() {{ if [ $? = 0 ]; then echo "OK: $1"; else echo "FAILED: $1"; fi; }}
    leaves=$(grep -l -x "sha256: $(sha < "$BODY")" proof/seal-*/*.leaf) &&
      echo "$leaves" | xargs grep . /dev/null; verdict "$BODY is in a leaf"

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
_ALSO = """, and the root certificate of the timestamp
authority. Get that from the authority itself, and not from this ZIP or from
whoever gave it to you: anybody can make up an authority with any name.
{authorities}"""
_SEVERAL = "If these have different roots, put them all in the one file."
_TIMESTAMP = """
{step}. The authority stamped that statement. So the captures existed, exactly as
   they are, by the time that is printed. The earlier time in a leaf is the
   archive's own word. Certificates are judged as of the stamp's time.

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
A proof shows that nothing was changed since the seal. That the site really
sent these captures rests on the word of the archive's keeper.
"""


def instructions_for(files: Mapping[str, bytes], seals: Sequence[Sealed | None], body: str | None) -> str:
    if not files:
        return _TITLE + _UNSEALED
    stamped, signed = (
        [f"proof/{name.partition('/')[0]}" for name in files if name.endswith(f"/{kind}")]
        for kind in (TIMESTAMP, SIGNATURE)
    )
    authorities = sorted({f"The authority calls itself: {each.authority}" for each in seals if each and each.time})
    unsealed = f"\nNot sealed, and so not in this proof: {seals.count(None)} of the {len(seals)} captures.\n"
    text = _TITLE + _START.format(
        unsealed=unsealed if None in seals else "",
        also=_ALSO.format(authorities="\n".join(authorities + [_SEVERAL] * (len(authorities) > 1))).rstrip()
        if stamped
        else ".",
        body=shlex.quote(body or "page.html"),
        root="    ROOT=authority-root.pem\n" if stamped else "",
    )
    # The loops take every folder, so that one which somebody added is checked too.
    steps = [(_TIMESTAMP, stamped, TIMESTAMP, "NO TIME"), (_SIGNATURE, signed, SIGNATURE, "NOT SIGNED")]
    for number, (step, folders, file, said) in enumerate((each for each in steps if each[1]), 3):
        skip = _SKIP.format(file=file, said=said) if set(folders) != {*stamped, *signed} else ""
        text += step.format(step=number, skip=skip)
    if only_signed := [each for each in signed if each not in stamped]:
        text += _NO_TIME.format(folders=", ".join(only_signed))
    return text + _END
