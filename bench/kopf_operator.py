"""The least that an operator on kopf could do for an Application: make the recipe's objects, and say Ready."""

import base64
import json
import os
import re
import ssl

import aiohttp
import kopf
import yaml

RECIPE = json.loads(os.environ["RECIPE"])


@kopf.on.startup()
async def connect(settings: kopf.OperatorSettings, memo: kopf.Memo, **_: object) -> None:
    settings.posting.enabled = False
    with open(os.environ["KUBECONFIG"], encoding="utf-8") as file:
        config = yaml.safe_load(file)
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
    memo.api = aiohttp.ClientSession(
        cluster["server"],
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=authority), limit=16),
        headers={"Authorization": f"Bearer {user['token']}", "Content-Type": "application/apply-patch+yaml"},
        timeout=aiohttp.ClientTimeout(),
        raise_for_status=True,
    )


@kopf.on.create("hookline.dev", "applications")
async def create(name: str, namespace: str, uid: str, patch: kopf.Patch, memo: kopf.Memo, **_: object) -> None:
    facts = {"NAME": name, "NAMESPACE": namespace, "UID": uid}

    def filled(text: str) -> str:
        return re.sub(r"@(\w+)@", lambda match: facts[match[1]], text)

    for step in RECIPE["objects"]:
        async with memo.api.patch(filled(step["path"]) + "?fieldManager=kopf", data=filled(step["json"])) as response:
            made = await response.json()
        if step["kind"] == "ConfigMap":
            facts["ANCHOR_UID"] = made["metadata"]["uid"]
    patch.status.update(RECIPE["status"])
