#!/bin/sh
# ssh runs this with a prompt. A jump host's ssh does too, and must not get the password that is meant for another.
case $1 in
*'passphrase for key'*) secret=${PROFREADY_KEY_PASSWORD-} ;;
*"@${PROFREADY_HOST-}'s password"* | *"@${PROFREADY_HOST-}) "*[Pp]assword*) secret=${PROFREADY_PASSWORD-} ;;
*) secret='' ;;
esac
[ -n "$secret" ] && printf '%s\n' "$secret"
