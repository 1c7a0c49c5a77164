"""A daemon with TLS, tokens and client certificates."""

import base64
import http.client
import ssl
import subprocess
from urllib.parse import urlsplit

import grpc
from api import Api
from harness import Daemon

TOKENS = "# owner token\nann ann-secret\nbob bob-secret\nroot root-secret admin\n"


def certify(folder, name, issuer=None):
    """Makes NAME.pem and NAME.key; with no issuer, an authority."""
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    if issuer:
        command += ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"]
        command += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


class SecureDaemon(Daemon):
    def __init__(self, folder):
        self.folder = folder
        for name, issuer in [("ca", None), ("host", "ca"), ("cat", "ca"), ("ops", "ca")]:
            certify(folder, name, issuer)
        certify(folder, "other-ca")
        certify(folder, "stranger", "other-ca")
        (folder / "tokens").write_text(TOKENS)
        files = {"tls-cert": "host.pem", "tls-key": "host.key", "client-ca": "ca.pem"}
        files |= {"token-file": "tokens"}
        flags = [f"--{flag}={folder / name}" for flag, name in files.items()]
        super().__init__(folder, *flags, "--admin=ops", "--web-listen=127.0.0.1:0")

    def get(self, route, token=None, certificate=None, ca="ca", as_browser=False):
        """The status and the text of one route of the page."""
        tls = ssl.create_default_context(cafile=self.folder / f"{ca}.pem")
        if certificate:
            tls.load_cert_chain(*(self.folder / f"{certificate}.{end}" for end in ("pem", "key")))
        value = f"Bearer {token}"
        if as_browser:
            value = "Basic " + base64.b64encode(f"ann:{token}".encode()).decode()
        connection = http.client.HTTPSConnection(urlsplit(self.page).netloc, context=tls)
        connection.request("GET", route, headers={"Authorization": value} if token else {})
        response = connection.getresponse()
        return response.status, response.read().decode()

    def api(self, token=None, certificate=None, ca="ca"):
        names = [f"{ca}.pem"] + ([f"{certificate}.key", f"{certificate}.pem"] * bool(certificate))
        tls = grpc.ssl_channel_credentials(*((self.folder / name).read_bytes() for name in names))
        return Api(self.address, token, tls)
