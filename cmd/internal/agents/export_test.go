package agents

var Plan = plan
