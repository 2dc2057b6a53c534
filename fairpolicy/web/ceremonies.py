"""The two WebAuthn ceremonies, through the library, with keys and signatures in SSH's forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import webauthn
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from webauthn import helpers
from webauthn.helpers import structs
from webauthn.helpers.cose import COSECRV, COSEKTY, COSEAlgorithmIdentifier, COSEKey
from webauthn.helpers.exceptions import WebAuthnException

from fairpolicy.governance.board import Board
from fairpolicy.governance.keys import PublicKey
from fairpolicy.governance.passkeys import Assertion, Origin, passkey, spelled_origin
from fairpolicy.web.refusals import Refusal
from fairpolicy.web.site import CEREMONY_SECONDS

# The only kind of passkey that ssh-keygen can verify.
_ES256 = COSEAlgorithmIdentifier.ECDSA_SHA_256


def origin_of(board: Board) -> Origin:
    if board.origin is None:
        problem = "this board does not use passkeys"
        raise Refusal(403, problem, "its board file would have to name an `origin`")
    return board.origin


def creation_options(board: Board, member: str, challenge: bytes) -> dict[str, Any]:
    """What a browser needs to make a passkey.

    The passkey is discoverable, so the board file need hold nothing but its public key. Its user id
    is random, so that it never overwrites one that the member still signs with.
    """
    options = webauthn.generate_registration_options(
        rp_id=origin_of(board).host,
        rp_name=board.name,
        user_name=f"{member} ({board.name})",
        challenge=challenge,
        timeout=CEREMONY_SECONDS * 1000,
        supported_pub_key_algs=[_ES256],
        authenticator_selection=structs.AuthenticatorSelectionCriteria(
            resident_key=structs.ResidentKeyRequirement.REQUIRED,
            user_verification=_verification(board),
        ),
    )
    return helpers.options_to_json_dict(options)


def created_key(board: Board, credential: str, challenge: bytes) -> PublicKey:
    """Checks a browser's answer to `creation_options`, and gives the new passkey as an SSH key."""
    origin = origin_of(board)
    with _checking():
        registration = webauthn.verify_registration_response(
            credential=credential,
            expected_challenge=challenge,
            expected_rp_id=origin.host,
            expected_origin=str(origin),
            require_user_verification=board.user_verification,
            supported_pub_key_algs=[_ES256],
        )
        decoded = helpers.decode_credential_public_key(registration.credential_public_key)
        key = helpers.decoded_public_key_to_cryptography(decoded)
        if not (isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1)):
            raise ValueError("its key is not on the curve P-256")
        client_data = helpers.parse_registration_credential_json(
            credential
        ).response.client_data_json
    _checkable_origin(client_data)  # or the invitation would be spent on a key that cannot sign
    return passkey(key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint), origin.host)


def request_options(board: Board, challenge: bytes, only: bytes | None = None) -> dict[str, Any]:
    """What a browser needs to sign the challenge. `only` is the id of the one passkey to offer."""
    options = webauthn.generate_authentication_options(
        rp_id=origin_of(board).host,
        challenge=challenge,
        timeout=CEREMONY_SECONDS * 1000,
        allow_credentials=[structs.PublicKeyCredentialDescriptor(only)] if only else None,
        user_verification=_verification(board),
    )
    return helpers.options_to_json_dict(options)


def read_assertion(credential: str) -> tuple[bytes, Assertion]:
    """The passkey's id, and what it says. Nothing is proved yet."""
    with _checking():
        parsed = helpers.parse_authentication_credential_json(credential)
        answer = parsed.response
        numbers = utils.decode_dss_signature(answer.signature)
    origin = _checkable_origin(answer.client_data_json)
    return parsed.raw_id, Assertion(
        numbers, answer.authenticator_data, answer.client_data_json, origin
    )


def is_made_by(key: PublicKey, board: Board, credential: str, challenge: bytes) -> bool:
    """Whether this key answered this challenge at the board's origin.

    No counter is kept: synced passkeys have none, and a challenge serves only once.
    """
    origin = origin_of(board)
    point = key.fields[2]
    cose = {
        COSEKey.KTY: COSEKTY.EC2,
        COSEKey.ALG: _ES256,
        COSEKey.CRV: COSECRV.P256,
        COSEKey.X: point[1:33],
        COSEKey.Y: point[33:],
    }
    try:
        webauthn.verify_authentication_response(
            credential=credential,
            expected_challenge=challenge,
            expected_rp_id=origin.host,
            expected_origin=str(origin),
            credential_public_key=helpers.encode_cbor(
                {int(label): value for label, value in cose.items()}
            ),
            credential_current_sign_count=0,
        )
    except (WebAuthnException, ValueError):
        return False
    return True


def _checkable_origin(client_data: bytes) -> bytes:
    if (origin := spelled_origin(client_data)) is None:
        problem = "this browser answers in a form that ssh-keygen cannot check, so nothing was done"
        raise Refusal(400, problem, "open this page in another browser, or on another device")
    return origin


def _verification(board: Board) -> structs.UserVerificationRequirement:
    requirement = structs.UserVerificationRequirement
    return requirement.REQUIRED if board.user_verification else requirement.PREFERRED


@contextmanager
def _checking() -> Iterator[None]:
    try:
        yield
    except (WebAuthnException, ValueError, LookupError, TypeError, RecursionError) as error:
        problem = f"the passkey's answer cannot be used ({str(error)[:200]})"
        raise Refusal(400, problem, "try again, or with another browser") from None
