from django.urls import include, path

urlpatterns = [
    path("", include("django_mailman3.urls")),
    path("accounts/", include("allauth.urls")),
    path("", include("hyperkitty.urls")),
]
