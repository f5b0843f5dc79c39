"""Two lists with 60 threads, 10 to a page. A thread's page holds its first message, and the replies come by a call."""

from datetime import UTC, datetime
from email.message import EmailMessage
from email.utils import format_datetime

from django.core.management import call_command
from django.urls import reverse
from hyperkitty.lib.analysis import compute_thread_order_and_depth
from hyperkitty.lib.incoming import add_to_list
from hyperkitty.models import Thread
from mailmanclient.restbase import connection

PEOPLE = ["Ada Byron", "Björn Ek", "Chen Wei", "Dana Roy", "Emil Novak"]
TOPICS = ["Build fails on", "How to tune", "Proposal for", "Release notes of", "Slow queries in"]


def absent(*_, **__):
    raise connection.MailmanConnectionError("no Mailman core runs")


connection.Connection.call = absent


def send(thread, place):
    message, who = EmailMessage(), (thread + place) % 5
    message["From"] = f"{PEOPLE[who]} <p{who}@example.org>"
    message["Message-ID"] = f"<m{thread}.{place}@example.org>"
    message["Subject"] = f"{'Re: ' if place else ''}{TOPICS[thread % 5]} version {thread}"
    message["Date"] = format_datetime(datetime(2025, 1 + thread // 21, 1 + thread % 21, 9, place, tzinfo=UTC))
    if place:
        message["In-Reply-To"] = f"<m{thread}.0@example.org>"
        message.set_content(f"I tried that too and it helped a little. reply-{thread}-{place}.")
    else:
        message.set_content(f"Since the upgrade the nightly job takes twice as long. post-{thread}.")
    add_to_list(f"{'users' if thread % 3 else 'dev'}@lists.example.org", message)


def fill():
    call_command("compress", verbosity=0)
    for n in range(1, 61):
        for place in range(1 + (20 if n % 20 == 7 else 8 if n % 10 == 3 else n % 3)):
            send(n, place)
    for thread in Thread.objects.all():
        compute_thread_order_and_depth(thread)


def truth():
    for thread in Thread.objects.all():
        where = {"mlist_fqdn": thread.mailinglist.name, "threadid": thread.thread_id}
        yield {
            "path": reverse("hk_thread", kwargs=where),
            "comments": [
                {
                    "text": each.content.strip(),
                    "author": each.sender_name,
                    "date": each.date.date().isoformat(),
                }
                for each in thread.emails.all()
            ],
        }
