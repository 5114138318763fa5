from cfgcheck.cli import run

run()
