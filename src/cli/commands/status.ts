import { verdictOf } from '../../api/verdict.ts';
import { connect } from '../../kube/connect.ts';
import { applications, relations, units } from '../../kube/resources.ts';

export async function status(options: { namespace?: string; context?: string; kubeconfig?: string }): Promise<void> {
  const kube = await connect({ ...options, userAgent: 'hookline' });
  const namespace = options.namespace ?? kube.namespace;
  const lists = await Promise.all([
    kube.list(applications, { namespace }),
    kube.list(units, { namespace }),
    kube.list(relations, { namespace }),
  ]);
  for (const object of lists.flat()) {
    const { kind, message } = verdictOf(object);
    console.log([object.kind, object.metadata.name, kind, message].join('\t'));
  }
  kube.close();
}
