groups:
  admins: [admin]
  agents: [agent, local]  # local is the actor of --stdio
protected: [main]
