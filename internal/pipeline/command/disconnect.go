package command

var disconnect = command{
	name: "disconnect",
	args: "NAME",
	does: "erase one of your logins",
	run:  runDisconnect,
}

func runDisconnect(r running) (Result, error) {
	if r.Args == "" {
		return sayPrivately("Say which, as in !disconnect %s. !connections lists yours.", r.usualVendor())
	}
	vendor, problem := r.vendor()
	if problem != "" {
		return sayPrivately("%s", problem)
	}
	erased, err := r.logins.Disconnect(r.ctx, r.tx, r.sender(), vendor)
	if err != nil {
		return Result{}, err
	}
	if !erased {
		return sayPrivately("You have no %s login.", vendor.Name)
	}
	return sayPrivately("Your %s login is erased. "+
		"It stays valid with its provider until you revoke it there.", vendor.Name)
}
