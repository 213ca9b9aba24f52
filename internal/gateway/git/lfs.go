package git

const maxTransfers = 16
