// The shape of status.json, which status.go writes.

export interface Status {
  State: string;
  Version: string;
  /** Absent while the node loads its data or shuts down. */
  Figures?: Figures;
}

export interface Figures {
  Uptime: number;
  Rates: Rate[];
  CommandRate: number;
  Clients: number;
  /** Absent, like PendingHits, while the disk is stalled. */
  Keys?: number;
  PendingHits?: number;
  Busiest: Key[];
  MostDenied: Key[];
  Captchas: Captcha[];
  Memory: Memory;
  Persistence: Persistence;
  Cluster?: Cluster;
}

export interface Rate {
  Ago: number;
  Allowed: number;
  Denied: number;
}

export interface Key {
  DB: number;
  Name: string;
  Hits: number;
  Denied: number;
}

export interface Captcha {
  DB: number;
  Name: string;
  Count: number;
  Difficulty: number;
}

export interface Memory {
  Used: number;
  Max: number;
  Policy: string;
  Buffers: number;
  Evicted: number;
  /** Absent unless the node is under memory pressure. */
  Pressure?: Pressure;
}

/** What the memory cap costs clients, per second. */
export interface Pressure {
  Refused: number;
  Joined: number;
  Dropped: number;
}

export interface Persistence {
  Logged: boolean;
  Fsync: string;
  LogSize: number;
  LogError?: string;
  Saving: boolean;
  SnapshotSize: number;
  SnapshotAge?: number;
  SnapshotError?: string;
  Changes: number;
  Stalled: number;
}

export interface Cluster {
  State: string;
  Waiting?: string;
  Problems?: string[];
  Self: string;
  Moving: number;
  Nodes: Member[] | null;
  Groups: Group[] | null;
}

export interface Member {
  ID: string;
  Address: string;
  Up: boolean;
  Leaving: boolean;
  Removing: boolean;
  CatchingUp?: boolean;
  SlowDisk?: boolean;
  FullDisk?: boolean;
  Moved?: boolean;
  Detoured?: boolean;
  Leads: number;
  Replicas: number;
}

export interface Group {
  Number: number;
  FirstSlot: number;
  LastSlot: number;
  Leader: string;
  Term: number;
}
