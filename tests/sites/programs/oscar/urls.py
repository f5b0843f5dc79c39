from django.apps import apps
from django.urls import include, path
from django.views.static import serve

urlpatterns = [
    path("i18n/", include("django.conf.urls.i18n")),
    path("media/<path:path>", serve, {"document_root": "media"}),
    path("", include(apps.get_app_config("oscar").urls[0])),
]
