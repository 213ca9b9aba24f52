package console

import (
	"strings"

	"parley/internal/app/resource"
)

func audit(v *visit) error {
	filter := resource.AuditFilter{
		Action: v.value("action"), Actor: strings.TrimSpace(v.value("actor")), Text: strings.TrimSpace(v.value("text")),
	}
	page, err := v.Ops.Audit(v.ctx, v.by, filter, v.value("after"), 50)
	return v.show(frame{Title: "Audit log"}, auditPage(filter, page), err)
}
