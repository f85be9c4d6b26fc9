"""Tag text over HTTP. POST /tag takes {"text": ...} or {"texts": [...]}, and / is a page to try it on.

If the environment variable CRFDM_TOKEN is set, requests must give it as a bearer token.
"""

import argparse
import os
import re

import crfdm
from crfdm import integrations
from crfdm.base import CrfdmError, check_range
from crfdm.cli.flags import add_encoder_flags, add_models_flag, loading_options

EXAMPLES = """\
  crfdm serve -m ner.crf
  crfdm serve -m pos.crf -m chunk.crf --port 9000
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_models_flag(parser)
    add(
        "--host",
        default="127.0.0.1",
        help="the address to listen on (default: 127.0.0.1, this machine alone)",
    )
    add("--port", type=int, default=8000, metavar="N", help="the port; 0 takes any free one (default: 8000)")
    add("--encoding", metavar="E", help="the encoding of a CRF++ model's strings (default: UTF-8)")
    add_encoder_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    check_range("--port", arguments.port, 0, 65535, whole=True)
    token = os.environ.get("CRFDM_TOKEN")
    if token is not None and not re.fullmatch("[!-~]+", token):
        raise CrfdmError("CRFDM_TOKEN must be ASCII with no spaces, and not empty; change it or unset it")
    taggers = [crfdm.load(path, **loading_options(arguments)) for path in arguments.model]
    integrations.serve(taggers, arguments.host, arguments.port, token)
