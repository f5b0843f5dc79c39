"""Runs in a Django program's own environment and folder: `fill`, `truth` or `serve PORT`."""

import json
import os
import sys
from importlib import import_module

import django
import waitress
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import transaction

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
    django.setup()
    content = import_module("content")
    if sys.argv[1] == "fill":
        call_command("migrate", verbosity=0)
        call_command("collectstatic", interactive=False, verbosity=0)
        with transaction.atomic():
            content.fill()
    elif sys.argv[1] == "truth":
        print(json.dumps(list(content.truth())))
    else:
        waitress.serve(get_wsgi_application(), host="127.0.0.1", port=int(sys.argv[2]), threads=2)
