from scalecount.cli.app import app

app(prog_name="scalecount")
