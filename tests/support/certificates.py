"""A company's own certificate authority."""

import ssl

import trustme

CA = trustme.CA()


def serving(*names, ca=CA):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert(*names).configure_cert(context)
    return context


def saved(path, ca=CA):
    ca.cert_pem.write_to_path(path)
    return str(path)
