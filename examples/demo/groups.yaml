groups:
  admins: [admin]
  agents: [agent]
protected: [main]
