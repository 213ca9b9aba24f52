// Package scenario tests what people see. A whole node, with the real store and the real Slack adapter,
// runs under synctest against the fake Slack and an agent in memory, so an hour of waiting costs nothing.
package scenario
