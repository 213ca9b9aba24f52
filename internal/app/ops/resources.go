package ops

import "parley/internal/app/resource"

// What operations take and give is defined in package resource, where a client can use it without the server.
type (
	Agent           = resource.Agent
	Agents          = resource.Agents
	Allowed         = resource.Allowed
	Approval        = resource.Approval
	ApprovalInFull  = resource.ApprovalInFull
	Approvals       = resource.Approvals
	Audit           = resource.Audit
	AuditFilter     = resource.AuditFilter
	Base            = resource.Base
	Budget          = resource.Budget
	Build           = resource.Build
	Conversation    = resource.Conversation
	DecidedCall     = resource.DecidedCall
	Disallowed      = resource.Disallowed
	Entry           = resource.Entry
	Environment     = resource.Environment
	EnvironmentKind = resource.EnvironmentKind
	EnvironmentRepo = resource.EnvironmentRepo
	Environments    = resource.Environments
	Schedule        = resource.Schedule
	ScheduleRun     = resource.ScheduleRun
	Schedules       = resource.Schedules
	Explanation     = resource.Explanation
	Filter          = resource.Filter
	Forgotten       = resource.Forgotten
	Grant           = resource.Grant
	Invitation      = resource.Invitation
	Note            = resource.Note
	Notes           = resource.Notes
	Page            = resource.Page
	Receipt         = resource.Receipt
	Scope           = resource.Scope
	Spend           = resource.Spend
	Spending        = resource.Spending
	Step            = resource.Step
	Stopped         = resource.Stopped
	Thread          = resource.Thread
	Token           = resource.Token
	Tokens          = resource.Tokens
	Tool            = resource.Tool
	Transcript      = resource.Transcript
	Turn            = resource.Turn
	Users           = resource.Users
)

// The constants of those types.
const (
	Read            = resource.Read
	Write           = resource.Write
	Operate         = resource.Operate
	Administer      = resource.Administer
	RootEnvironment = resource.RootEnvironment
	TreeEnvironment = resource.TreeEnvironment
	MaxText         = resource.MaxText
)

// Scopes lists every scope.
var Scopes = resource.Scopes
