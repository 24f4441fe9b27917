groups:
  admins: [admin, "principal:admin"]
protected: [main, secret]
