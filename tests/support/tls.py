"""Certificates, and a proxy that ends TLS as an ingress does."""

import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


def certify(folder, name, authority=None):
    command = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    command += f" -keyout {name}.key -out {name}.pem"
    if authority:
        command += f" -CA {authority}.pem -CAkey {authority}.key -addext subjectAltName=IP:127.0.0.1"
        command += " -addext basicConstraints=CA:FALSE"
    else:
        command += " -addext keyUsage=keyCertSign"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)


@contextmanager
def over_tls(folder, port):
    """Yield a port on which TLS leads to `port`, with a certificate that nobody trusts."""
    certify(folder, "authority")
    certify(folder, "proxy", "authority")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "proxy.pem", folder / "proxy.key")

    class Relay(BaseRequestHandler):
        def handle(self):
            with (
                suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection(("127.0.0.1", port)) as inner,
            ):
                while True:
                    source = select.select([outer, inner], [], [])[0][0]
                    if not (data := source.recv(1 << 16)):
                        return
                    (inner if source is outer else outer).sendall(data)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield proxy.server_address[1]
        finally:
            proxy.shutdown()
