package command

var disconnect = command{name: "disconnect", args: "NAME", does: "erase one of your logins", run: func(r running) (Result, error) {
	if r.Args == "" {
		return whisper("Say which, as in !disconnect %s. !connections lists yours.", r.usualVendor())
	}
	vendor, problem := r.vendor()
	if problem != "" {
		return whisper("%s", problem)
	}
	switch erased, err := r.Logins.Disconnect(r.ctx, r.tx, r.sender(), vendor); {
	case err != nil:
		return Result{}, err
	case erased:
		return whisper("Your %s login is erased. It stays valid with its provider until you revoke it there.", vendor.Name)
	default:
		return whisper("You have no %s login.", vendor.Name)
	}
}}
