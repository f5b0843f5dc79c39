import os

SECRET_KEY = "not-a-secret"
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
SITE_ID = 1
ROOT_URLCONF = "urls"
INSTALLED_APPS = (
    ["hyperkitty", "django_mailman3"]
    + [
        "django.contrib." + a
        for a in ["admin", "auth", "contenttypes", "sessions", "sites", "messages", "staticfiles", "humanize"]
    ]
    + [
        "rest_framework",
        "django_gravatar",
        "compressor",
        "haystack",
        "django_extensions",
        "django_q",
        "allauth",
        "allauth.account",
        "allauth.socialaccount",
    ]
)
MIDDLEWARE = [
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_mailman3.middleware.TimezoneMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors." + c for c in ["request", "i18n", "static", "tz", "csrf"]
            ]
            + [
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "django_mailman3.context_processors.common",
                "hyperkitty.context_processors.common",
            ]
        },
    }
]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": os.environ.get("SITE_DB", "db.sqlite3"),
        "OPTIONS": {"timeout": 60},
    }
}
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
STATIC_URL = "/static/"
STATIC_ROOT = os.path.abspath("static")
COMPRESS_ENABLED = True
USE_TZ = True
TIME_ZONE = "UTC"
COMPRESS_OFFLINE = True
COMPRESS_PRECOMPILERS = [
    ("text/x-scss", "v/bin/python -W ignore v/bin/pysassc -t compressed {infile} {outfile}")
]
STATICFILES_FINDERS = [
    "django.contrib.staticfiles.finders.AppDirectoriesFinder",
    "compressor.finders.CompressorFinder",
]
LOGIN_URL = "account_login"
LOGOUT_URL = "account_logout"
LOGIN_REDIRECT_URL = "hk_root"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
MAILMAN_REST_API_URL = "http://mailman.invalid"
MAILMAN_REST_API_USER = "x"
MAILMAN_REST_API_PASS = "x"
MAILMAN_ARCHIVER_KEY = "x"
MAILMAN_ARCHIVER_FROM = ()
Q_CLUSTER = {"orm": "default", "timeout": 300, "retry": 360}
FILTER_VHOST = False
HYPERKITTY_ENABLE_GRAVATAR = False
REST_FRAMEWORK = {
    "PAGE_SIZE": 10,
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.LimitOffsetPagination",
}
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 99999}}
}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"e": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "root": {"handlers": ["e"]},
}
