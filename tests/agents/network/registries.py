"""For each package manager: an index with one package, the server's settings for it, and an install."""

import io
import json
import tarfile
import zipfile
from base64 import b64encode
from dataclasses import dataclass, field
from hashlib import sha256

USER, PASSWORD = "ann", "s3cr3t-of-the-server"
LOGIN = "Basic " + b64encode(f"{USER}:{PASSWORD}".encode()).decode()


@dataclass
class Registry:
    pages: dict
    install: str
    #: In the server's home folder.
    files: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            (entry := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def with_login(url):
    return url.replace("//", f"//{USER}:{PASSWORD}@")


def wheel_pages(name, files_url="../.."):
    wheel, info = f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info"
    content = {
        f"{name}.py": "",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    link = f'<!DOCTYPE html><a href="{files_url}/files/{wheel}">{wheel}</a>'
    return {f"/repo/simple/{name}/": link, f"/repo/files/{wheel}": zipped(content)}


def pip3(url, authority):
    settings = f"[global]\r\nindex_url = {with_login(url)}/simple\r\ncert = {authority}\r\n"
    install = "pip3 install --disable-pip-version-check --target lib tea && ls lib/tea.py"
    return Registry(wheel_pages("tea"), install, {".config/pip/pip.conf": "\ufeff" + settings})


def uv(url, authority):
    settings = f'[[index]]\nname = "our-own"\nurl = "{url}/simple"\ndefault = true\n'
    login = {"UV_INDEX_OUR_OWN_USERNAME": USER, "UV_INDEX_OUR_OWN_PASSWORD": PASSWORD}
    install = "uv pip install --target lib tea && ls lib/tea.py"
    return Registry(
        wheel_pages("tea"), install, {".config/uv/uv.toml": settings}, login | {"SSL_CERT_FILE": authority}
    )


def npm(url, authority):
    version = {"name": "tea", "version": "1.0.0"}
    listing = {
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": version | {"dist": {"tarball": f"{url}/tea.tgz"}}},
    }
    pages = {
        "/repo/tea": json.dumps(version | listing),
        "/repo/tea.tgz": tarred({"package/package.json": json.dumps(version)}),
    }
    settings = f"registry={url}/\ncafile={authority}\n{url.removeprefix('https:')}/:_auth=${{NPM_LOGIN}}\n"
    install = "npm install --fetch-retries 0 --no-audit --no-update-notifier tea"
    install += f" && grep -F {url}/tea.tgz package-lock.json"
    return Registry(pages, install, {".npmrc": settings}, {"NPM_LOGIN": LOGIN.removeprefix("Basic ")})


def cargo(url, authority):
    manifest = '[package]\nname = "tea"\nversion = "1.0.0"\n'
    crate = tarred({"tea-1.0.0/Cargo.toml": manifest, "tea-1.0.0/src/lib.rs": ""})
    entry = {"name": "tea", "vers": "1.0.0", "deps": [], "features": {}, "cksum": sha256(crate).hexdigest()}
    pages = {
        "/repo/config.json": json.dumps({"dl": f"{url}/crates"}),
        "/repo/3/t/tea": json.dumps(entry),
        "/repo/crates/tea/1.0.0/download": crate,
    }
    files = {
        ".cargo/config.toml": f'source.crates-io.replace-with = "ours"\nhttp.cainfo = "{authority}"\n'
        f'[registries.ours]\nindex = "sparse+{url}/"\n',
        ".cargo/credentials.toml": f'[registries.ours]\ntoken = "{LOGIN}"\n',
    }
    return Registry(
        pages, "cargo init --name shop --vcs none && echo 'tea = \"1\"' >> Cargo.toml && cargo fetch", files
    )


def go(url, authority):
    module, at = "module tea.example/tea\n", "/repo/tea.example/tea/@v/v1.0.0"
    pages = {
        f"{at}.info": '{"Version": "v1.0.0"}',
        f"{at}.mod": module,
        f"{at}.zip": zipped({"tea.example/tea@v1.0.0/go.mod": module}),
    }
    files = {
        ".config/go/env": f"GOPROXY={url},off\nGOSUMDB=off\n",
        ".netrc": f"machine index.example login {USER} password {PASSWORD}\n",
    }
    return Registry(
        pages, "go mod download -modcacherw tea.example/tea@v1.0.0", files, {"SSL_CERT_FILE": authority}
    )


def mvn(url, authority):
    name, model = (
        "<groupId>g</groupId><artifactId>tea</artifactId><version>1</version>",
        "<modelVersion>4.0.0</modelVersion>",
    )
    settings = f"""<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
      <servers><server><id>ours</id><username>{USER}</username><password>${{env.NEXUS}}</password></server></servers>
      <mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{url}</url></mirror></mirrors>
      <profiles><profile><id>p</id><properties><sonar.token>{PASSWORD}</sonar.token></properties></profile></profiles>
    </settings>"""
    pom = f"<project>{model}<parent>{name}</parent><artifactId>shop</artifactId></project>"
    return Registry(
        {"/repo/g/tea/1/tea-1.pom": f"<project>{model}{name}<packaging>pom</packaging></project>"},
        f"echo '{pom}' > pom.xml && mvn -B -q validate && ls ~/.m2/repository/g/tea/1/tea-1.pom",
        {".m2/settings.xml": settings},
        {"NEXUS": PASSWORD, "SSL_CERT_FILE": authority},
    )
