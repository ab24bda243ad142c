<settings><!-- The server's own file holds a password, so this stands in for it. --></settings>
