"""A real RFC 3161 authority on loopback: `openssl ts` behind a small server.

with Authority(tmp_path / "tsa") as tsa:
    archive.seal(tsa=tsa.url, tsa_ca=tsa.root)
"""

import shutil
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

PEM = serialization.Encoding.PEM
TIMESTAMPING = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
ISSUER = x509.BasicConstraints(ca=True, path_length=None)
_SETTINGS = """[tsa]
default_tsa = own
[own]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = {digest}
default_policy = 1.2.3.4
digests = {accepts}
ess_cert_id_alg = {ess}
"""


def certificate(name, key, extensions, issuer=None, until=None):
    """`issuer` is a certificate with its key. Without one, the key signs for itself."""
    subject, now = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer[0].subject if issuer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(days=1),
        until or now + timedelta(days=30),
    )
    for extension in extensions:
        builder = builder.add_extension(extension, critical=True)
    return builder.sign(issuer[1] if issuer else key, hashes.SHA256())


class Authority:
    """A root, a link and a signer. `root` is the file to trust, and `queries` all that the authority was sent.

    Set `answer` to a function of the proper reply to give another: bytes, or an HTTP status.
    """

    def __init__(
        self,
        folder,
        name="Test Clock",
        *,
        use_rsa=False,
        digest="sha256",
        ess="sha256",
        accepts="sha256",
        until=None,
        link=(ISSUER,),
        sends=("link", "root"),
    ):
        if not shutil.which("openssl"):
            pytest.skip("needs openssl: apt install openssl")
        folder.mkdir(parents=True)
        self.folder, self.root, self.queries, self.answer = folder, folder / "root.pem", [], lambda reply: reply
        root_key, link_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        self.key = rsa.generate_private_key(65537, 2048) if use_rsa else ec.generate_private_key(ec.SECP256R1())
        made = {"root": certificate(f"{name} Root", root_key, [ISSUER])}
        made["link"] = certificate(f"{name} Link", link_key, link, (made["root"], root_key))
        made["signer"] = certificate(name, self.key, [TIMESTAMPING], (made["link"], link_key), until)
        self.issuer = (made["link"], link_key)
        for each, held in made.items():
            (folder / f"{each}.pem").write_bytes(held.public_bytes(PEM))
        (folder / "chain.pem").write_bytes(b"".join(made[each].public_bytes(PEM) for each in sends))
        secret = self.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (folder / "signer.key").write_bytes(secret)
        (folder / "serial").write_text("01\n")
        (folder / "settings").write_text(_SETTINGS.format(digest=digest, ess=ess, accepts=accepts))
        self._chain = ["-chain", "chain.pem"] if sends else []
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.authority = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def reply_to(self, query):
        (self.folder / "query").write_bytes(query)
        command = ["openssl", "ts", "-reply", "-config", "settings", "-queryfile", "query", *self._chain]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        authority = self.server.authority
        authority.queries.append(self.rfile.read(int(self.headers["Content-Length"])))
        is_query = self.headers["Content-Type"] == "application/timestamp-query"
        answer = authority.answer(authority.reply_to(authority.queries[-1])) if is_query else 415
        status, body = (answer, b"") if isinstance(answer, int) else (200, answer)
        self.send_response(status)
        self.send_header("Content-Type", "application/timestamp-reply")
        self.send_header("Content-Length", str(len(body)))
        if 300 <= status < 400:
            self.send_header("Location", f"{authority.url}elsewhere")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
