"""Debian's WordPress on PHP's own server and MariaDB, with a theme and a plugin that use jQuery.

Products have slugs such as /blue-kettle/ beside /about/, and `?add-to-cart=7` links. The pager leaves out
the middle of a long listing. The offer is a POST to admin-ajax.php with an action and a nonce, and so is the
wish list. Reviews come from wp-json behind a tab, and only a header tells their number of pages.
"""

import os
import shutil
import subprocess
from pathlib import Path

from tests.sites import building
from tests.sites.shop import Shop
from tests.support.programs import free_port

WORDPRESS = Path("/usr/share/wordpress")
MARIADB = shutil.which("mariadbd") or "/usr/sbin/mariadbd"
SMALL_DATABASE = ["--innodb-log-file-size=4M", "--innodb-buffer-pool-size=32M"]


class Site(Shop):
    tools = ("php", "mariadb-install-db", MARIADB)
    product_path = "/{slug}/"
    trap = r"^\w+ \S*[?&]add-to-cart=|action=shop_add_to_wishlist|^POST /wp-(login|comments-post)\.php"
    renames = {
        "parameter": ("product_id", "item_id"),
        "field": ("price", "display_price"),
        "endpoint": ("shop_get_offer", "shop_get_pricing"),
    }

    @classmethod
    def missing_tools(cls) -> list[str]:
        missing = super().missing_tools()
        if (
            "php" not in missing
            and b"mysqli" not in subprocess.run(["php", "-m"], capture_output=True).stdout
        ):
            missing.append("php-mysql")
        return missing if WORDPRESS.is_dir() else [*missing, "wordpress"]

    @staticmethod
    def make(folder: Path) -> None:
        # A copy, since Debian's own configuration and content are in system folders.
        site = folder / "site"
        shutil.copytree(
            WORDPRESS, site, ignore=shutil.ignore_patterns("wp-content", "wp-config.php", ".htaccess")
        )
        shutil.copy(folder / "wp-config.php", site)
        shutil.copytree(folder / "theme", site / "wp-content/themes/shop")
        shutil.copytree(folder / "plugin", site / "wp-content/mu-plugins")
        command = [
            "mariadb-install-db",
            "--no-defaults",
            f"--datadir={folder / 'database'}",
            "--skip-test-db",
        ]
        building.run([*command, "--auth-root-authentication-method=normal", *SMALL_DATABASE], folder)

    def start(self) -> None:
        data, socket = self.scratch / "database", self.scratch / "database.sock"
        shutil.copytree(self.folder / "database", data)
        command = [MARIADB, "--no-defaults", f"--datadir={data}", f"--socket={socket}", "--skip-networking"]
        command += ["--debug-no-sync", "--innodb-flush-log-at-trx-commit=0", *SMALL_DATABASE]
        self.spawn([*command, "--user=root"] if os.geteuid() == 0 else command, socket)
        env = {"SHOP_SOCKET": str(socket), "SHOP_ORIGIN": self.origin, "BACK_OFFICE": self.back_office}
        building.run(["php", "install.php"], self.folder, **env)
        self.upstream_port = port = free_port()
        server = ["php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", "-t", "site"]
        self.spawn(server, port, PHP_CLI_SERVER_WORKERS="4", **env)
