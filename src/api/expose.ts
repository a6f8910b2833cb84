/** How an Application is reached from outside the cluster. */
import { z } from 'zod';
import { exactly, objectName, withRule } from './fields.ts';

export const exposeTypes = ['LoadBalancer', 'NodePort', 'Ingress'] as const;
export type ExposeType = (typeof exposeTypes)[number];

const dnsLabel = '[a-z0-9]([a-z0-9-]*[a-z0-9])?';

/** A DNS name, or `*.` and a domain. */
export const hostName = z
  .string()
  .max(253)
  .regex(exactly(`(\\*\\.)?${dnsLabel}(\\.${dnsLabel})*`));

const fields = z.strictObject({
  type: z.enum(exposeTypes).describe("A Service of this type, or an Ingress. The Model's allowExpose must have it."),
  annotations: z.record(z.string(), z.string()).optional().describe('For that Service, or for the Ingress.'),
  ports: z
    .array(z.int().min(1).max(65535))
    .min(1)
    .max(100)
    .optional()
    .describe('These ports, open or not. By default all that the charm opens. An Ingress takes the lowest TCP port.'),
  className: z.string().min(1).max(253).optional().describe("An IngressClass, or the Service's loadBalancerClass."),
  sourceRanges: z
    .array(z.string().max(64))
    .min(1)
    .max(100)
    .optional()
    .describe('For a LoadBalancer: the CIDRs that may connect. By default all.'),
  host: hostName.optional().describe('For an Ingress, which needs it: the name that it answers to.'),
  path: z
    .string()
    .max(1024)
    .regex(/^\/\S*$/)
    .optional()
    .describe('For an Ingress: a path prefix. By default /.'),
  tlsSecretName: objectName
    .optional()
    .describe("For an Ingress: a Secret in this namespace with the host's certificate."),
});

export type Expose = z.infer<typeof fields>;

const onlyFor = (schema: typeof fields, names: (keyof Expose)[], types: ExposeType[]): typeof fields =>
  withRule(schema, {
    cel: `self.type in ${JSON.stringify(types)} || !(${names.map((name) => `has(self.${name})`).join(' || ')})`,
    holds: (value) => types.includes(value.type) || names.every((name) => value[name] === undefined),
    message: `only the type ${types.join(' or ')} takes ${names.join(', ')}`,
  });

const withHost = withRule(fields, {
  cel: "self.type != 'Ingress' || has(self.host)",
  holds: ({ type, host }) => type !== 'Ingress' || host !== undefined,
  message: 'the type Ingress needs a host',
});

const restrictions: [(keyof Expose)[], ExposeType[]][] = [
  [['host', 'path', 'tlsSecretName'], ['Ingress']],
  [['sourceRanges'], ['LoadBalancer']],
  [['className'], ['LoadBalancer', 'Ingress']],
];

export const expose = restrictions
  .reduce((schema, [names, types]) => onlyFor(schema, names, types), withHost)
  .describe('Makes it reachable from outside the cluster. Unset it to take that back.');

export const exposeStatus = z
  .object({
    type: z.string().describe('LoadBalancer, NodePort or Ingress.'),
    address: z.string().optional().describe('The IP or name that the load balancer or ingress controller has given.'),
    url: z.string().optional().describe("An Ingress's URL, once it has an address."),
    ports: z
      .array(
        z.object({
          port: z.int().describe("The Service's port."),
          protocol: z.string().describe('TCP, UDP or SCTP.'),
          nodePort: z.int().optional().describe('The port on every node.'),
        }),
      )
      .describe('The ports that are exposed.'),
  })
  .describe('How it can be reached from outside now, as its Service and Ingress say.');

export type ExposeStatus = z.infer<typeof exposeStatus>;
