from fairpolicy.cli._deciding import deciding_command
from fairpolicy.governance.decisions import REJECT

command = deciding_command(REJECT, "Sign your rejection of a version, or withdraw your approval.")
