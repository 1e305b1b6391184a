"""Throwaway certificates. Each function gives the files of a certificate and its key."""

import subprocess


def certificate(folder, name, *flags):
    files = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", f"/CN={name}", "-out", files[0], "-keyout", files[1], *flags]
    subprocess.run(command, check=True, capture_output=True)
    return files


def signed(folder, name, authority):
    extensions = ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"]
    return certificate(folder, name, "-CA", authority[0], "-CAkey", authority[1], *extensions)
